# Model-written. One overall score, for samples/holistic-en.csv.
name: holistic
instructions: Each sample is a short text, such as a notice or an explanation. Length alone earns nothing.
dimensions:
  - name: quality
    definition: How well does the text do its job for its reader?
    levels:
      1: No purpose can be made out, or errors and contradictions make it unusable.
      2: The purpose shows, but a key point is missing or wrong, or errors force rereading.
      3: The main point comes across, but it is vague, padded or out of order in several places.
      4: Clear, specific and in order, with one small gap or awkward phrase.
      5: Exact and complete. The reader has nothing to ask, and no sentence could go.
total: {}
