# Model-written, for samples/extraction-en.csv.
name: Summary and extraction
instructions: >-
  Each sample has a source, which holds visit notes on several customers, and an extraction, which gives a summary,
  details, keywords and quotes for each customer. Judge the extraction against the source alone, and judge each
  dimension apart from the others. Within a band, give the higher score when the description is fully met or bettered.
dimensions:
  - name: completeness
    definition: How many of the source's customers and main points are carried over? Errors are judged elsewhere.
    levels:
      "1-2": Almost nothing that matters in the source is there.
      "3-4": A whole customer, or most of the main points, is missing.
      "5-6": Every customer is there, but a main request, problem or decision is missing.
      "7-8": All main points are there, but a useful figure, date or condition is missing.
      "9-10": Every customer and main point is there, with the figures and conditions needed to act.
  - name: semantic accuracy
    definition: Does what is stated mean what the source means, for the right customer? Omissions do not count.
    levels:
      "1-2": Most statements are invented or contradict the source.
      "3-4": A main fact is reversed, invented or given to the wrong customer.
      "5-6": The main facts hold, but a figure or condition is wrong.
      "7-8": Nothing is false, but a statement is stronger or vaguer than in the source.
      "9-10": Every statement keeps the meaning, certainty and owner that it has in the source.
  - name: clarity
    definition: Can a colleague who has not read the source understand the extraction at once?
    levels:
      "1-2": It is too garbled to tell what happened.
      "3-4": The reader must guess who or what is meant in several places.
      "5-6": It can be understood, but wordiness or vague phrases force a second reading.
      "7-8": It reads easily, apart from an awkward or needless phrase.
      "9-10": It is brief and orderly, and each statement has one reading.
  - name: professional terms
    definition: Are the terms of the trade, product names and units used correctly and consistently?
    levels:
      "1-2": Terms are so misused that the subject is unrecognisable.
      "3-4": Key terms are wrong, or are replaced by slang that hides their meaning.
      "5-6": Several precise terms give way to loose everyday words.
      "7-8": Terms are right, apart from one loose or inconsistent use.
      "9-10": Every term, product name and unit is exact and used the same way throughout.
  - name: sentiment kept
    definition: >-
      Does each customer's attitude keep its direction and strength? In the reason, name the sentiment in the source
      and the sentiment in the extraction, then state any mismatch or say that there is none.
    levels:
      "1-2": A clear attitude is reversed, such as a complaint reported as praise.
      "3-4": A strong attitude becomes neutral, or a neutral customer is given a strong one.
      "5-6": The direction holds, but the strength is plainly off or one side of a mixed view is lost.
      "7-8": Direction and strength hold, but a slight reservation or warmth is lost.
      "9-10": Direction, strength and mixed feelings match for every customer.
  - name: summary consistent with details
    definition: Does each summary agree with the details and quotes beneath it? Compare them with each other only.
    levels:
      "1-2": The summaries contradict their details throughout, or have nothing to do with them.
      "3-4": A summary contradicts its details on a main point.
      "5-6": A summary makes a claim that its details do not support, or passes over the chief one.
      "7-8": Summaries follow from their details, with a small difference of emphasis.
      "9-10": Each summary follows from its details and gives them their due weight.
computed:
  - {name: entities, metric: entity_f1, column: extraction, source: source}
  - {name: keywords, metric: keyword_frequency, column: extraction, source: source}
  - {name: quotes, metric: quote_accuracy, column: extraction, source: source}
total: {}
