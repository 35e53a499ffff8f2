"""`streamlit run app.py [-- PROJECT]`, which is also what `calibrator ui` runs."""

from calibrator.ui.main import main

main()
