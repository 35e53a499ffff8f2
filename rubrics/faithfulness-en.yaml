# Model-written. For samples/faithfulness-en.csv, with `text: [question, source, answer]`.
name: faithfulness and relevancy
instructions: Each sample has a question, a source, and an answer that should rest on the source alone.
total:
  temperature: 0.1  # Strict, so that relevancy cannot make up for an invented claim.
dimensions:
  - name: faithfulness
    definition: Does the source support the statement? Ignore outside knowledge and whether it answers the question.
    statements: answer
    temperature: 0.1  # Strict: one invented claim sinks the score.
    levels:
      0: {name: none, value: 0, description: "The source contradicts it or gives it no basis. Includes a wrong number, name or negation."}
      3: {name: minor, value: 0.3, description: "The source hints at it, but the main claim is a guess."}
      7: {name: partial, value: 0.7, description: "The main claim is supported, but a condition is dropped or the scope overstated."}
      9: {name: mostly, value: 0.9, description: "Supported, apart from rounding or loose wording that would mislead nobody."}
      10: {name: fully, value: 1.0, description: "Every part is in the source or follows from it, or it rightly says the source is silent."}
  - name: answer_relevancy
    definition: Does the statement help to answer the question? Ignore whether it is true.
    statements: answer
    temperature: 0.5  # The plain mean: an aside costs only its share.
    levels:
      0: {name: none, value: 0, description: "About another subject, or filler."}
      3: {name: minor, value: 0.3, description: "On the same subject, but no help with what was asked."}
      7: {name: partial, value: 0.7, description: "Background that helps the asker understand or use the answer."}
      9: {name: mostly, value: 0.9, description: "Gives the answer indirectly, or a reason or condition for it."}
      10: {name: fully, value: 1.0, description: "Directly answers the question or a part of it, or says that the source cannot."}
