# Model-written. A weighted total on 0-10 with diversity beside it, for samples/composite-en.csv.
name: creative composite
instructions: >-
  Each sample is a creative piece that opens with its set topic. Length alone earns nothing.
  Give a band's top score if it fits fully, and a lower one if the piece slips towards the band below.
total: {}
computed:
  - {name: diversity, metric: distinct_n, n: 2, weight: 0}
dimensions:
  - name: novelty
    definition: How unusual is the premise for this topic? Ignore how well it is carried out.
    weight: 0.25
    levels:
      0-2: No premise, or the one most writers would think of first.
      3-4: A stock premise with one surface detail changed.
      5-6: A familiar premise in an uncommon setting or role.
      7-8: An uncommon premise or viewpoint, though of a known type.
      9-10: Joins things rarely joined, in a way that fits no stock plot.
  - name: creativity
    definition: How inventively is the premise developed, however common it is?
    weight: 0.25
    levels:
      0-2: Not developed, or only with clichés or random details.
      3-4: Predictable details, with at most one of its own.
      5-6: Several details of its own, but no surprise.
      7-8: One image or turn both surprises and fits.
      9-10: Several inventions surprise, fit and build on each other.
  - name: language
    definition: How accurate and vivid is the wording?
    weight: 0.15
    levels:
      0-2: Errors in most sentences obscure the meaning.
      3-4: Several errors or misused words, but the meaning is clear.
      5-6: Almost no errors, but flat, repetitive or overdone wording.
      7-8: Accurate, with varied sentences and at least one vivid phrase.
      9-10: Exact words and controlled rhythm throughout, with nothing to cut.
  - name: structure
    definition: How well do the parts form a whole?
    weight: 0.10
    levels:
      0-2: Sentences are unconnected or contradict each other.
      3-4: A thread shows, but with jumps, repeats or no ending.
      5-6: A clear order, but list-like or with a tacked-on ending.
      7-8: Each part leads to the next, and the ending follows from them.
      9-10: Each part builds on the last, and the ending gives earlier details new meaning.
  - name: emotion
    definition: How well is feeling conveyed?
    weight: 0.15
    levels:
      0-2: No feeling is stated or implied.
      3-4: Feeling is only named ("I was sad") or declaimed.
      5-6: Feeling has a specific cause, but is mostly told.
      7-8: An action, image or line of speech shows one clear feeling.
      9-10: Details show a mixed or changing feeling without explaining it.
  - name: relevance
    definition: How closely does the piece address its topic, literally or figuratively?
    weight: 0.10
    levels:
      0-2: No link to the topic.
      3-4: The topic is mentioned, but most of the piece is about something else.
      5-6: Mostly on topic, with a digression, or the topic is only a backdrop.
      7-8: On topic throughout, in its plain sense.
      9-10: On topic throughout, and gives the topic a further meaning.
