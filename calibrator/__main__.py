from calibrator.cli import main

main()
