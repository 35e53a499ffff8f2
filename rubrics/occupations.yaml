# Model-written. For samples/occupations.csv. Each level has a one-word name,
# because small models choose between words better than between digits.
name: occupation
instructions: Each sample describes an occupation. Rate a typical working day in it.
dimensions:
  - name: desk_work
    definition: How much of the job is done at a computer?
    levels:
      1: {name: manual, description: "Works with hands, tools or vehicles and almost never uses a computer."}
      2: {name: practical, description: "Mostly away from a desk, with short spells at a computer for records or orders."}
      3: {name: mixed, description: "About half the day at a computer and half away from it."}
      4: {name: office, description: "Mostly at a computer, with some meetings, visits or hands-on tasks."}
      5: {name: computer, description: "Sits at a screen and keyboard nearly all day."}
  - name: people_contact
    definition: How much of the job is spent dealing with people, in person or on calls?
    levels:
      1: {name: alone, description: "Works alone and hardly speaks to anyone."}
      2: {name: quiet, description: "Works mostly on things or data, with brief exchanges with others."}
      3: {name: team, description: "Talks regularly with coworkers or clients, between longer spells of other work."}
      4: {name: social, description: "Spends much of the day talking with clients, staff or the public."}
      5: {name: service, description: "Serves, teaches, advises or cares for people nearly all day."}
