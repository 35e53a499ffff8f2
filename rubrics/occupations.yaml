# Model-written. For samples/occupations.csv. Small models choose between words better than between digits,
# so each level has a one-word name that answers its dimension's name: "Type of work: office".
name: occupation
dimensions:
  - name: type_of_work
    definition: Is this job physical work or desk work at a computer?
    levels:
      1: {name: physical, description: "Lifts, builds, cleans or drives."}
      2: {name: manual, description: "Skilled work with hands and tools."}
      3: {name: service, description: "Helps people in person."}
      4: {name: office, description: "Handles documents and calls at a desk."}
      5: {name: computer, description: "Works with data or software at a screen."}
  - name: type_of_role
    definition: Is this job technical or social?
    levels:
      1: {name: solitary, description: "Works alone and hardly speaks to anyone."}
      2: {name: technical, description: "Works with equipment, materials or data, and talks little."}
      3: {name: team, description: "Works partly alone and partly with coworkers."}
      4: {name: social, description: "Often talks with clients or the public."}
      5: {name: service, description: "Serves, teaches or cares for people all day."}
