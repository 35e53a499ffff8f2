# Model-written. A weighted total with grades, for samples/creative-en.csv.
name: creative writing
instructions: Each sample is a creative piece that opens with its set topic. Length alone earns nothing.
total:
  grades: {S: 4.5, A: 4.0, B: 3.5, C: 3.0, D: 2.0, F: 1}
dimensions:
  - name: creativity
    definition: How original are the ideas and images? Ignore errors of language.
    weight: 0.30
    levels:
      1: Only clichés or a bare list of events.
      2: A stock idea with one detail of its own.
      3: Several details of its own, but a predictable angle and ending.
      4: An unexpected image, viewpoint or turn shapes part of the piece.
      5: An unexpected idea shapes the whole piece and makes sense.
  - name: language
    definition: How accurate and vivid is the wording?
    weight: 0.20
    levels:
      1: Errors in most sentences obscure the meaning.
      2: Several errors or misused words, but the meaning is clear.
      3: Almost no errors, but flat, repetitive or overdone wording.
      4: Accurate, with varied sentences and at least one vivid phrase.
      5: Exact words and controlled rhythm throughout, with nothing to cut.
  - name: structure
    definition: How well do the parts form a whole?
    weight: 0.20
    levels:
      1: Sentences are unconnected or contradict each other.
      2: A thread shows, but with jumps, repeats or no ending.
      3: A clear order, but list-like or with a tacked-on ending.
      4: Each part leads to the next, and the ending follows from them.
      5: Each part builds on the last, and the ending gives earlier details new meaning.
  - name: emotion
    definition: How well is feeling conveyed?
    weight: 0.15
    levels:
      1: No feeling is stated or implied.
      2: Feeling is only named ("I was sad") or declaimed.
      3: Feeling has a specific cause, but is mostly told.
      4: An action, image or line of speech shows one clear feeling.
      5: Details show a mixed or changing feeling without explaining it.
  - name: relevance
    definition: How closely does the piece address its topic, literally or figuratively?
    weight: 0.15
    levels:
      1: No link to the topic.
      2: The topic is mentioned, but most of the piece is about something else.
      3: Mostly on topic, with a digression, or the topic is only a backdrop.
      4: On topic throughout, in its plain sense.
      5: On topic throughout, and gives the topic a further meaning.
