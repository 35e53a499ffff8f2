# Model-written. A deliberately vague first draft for samples/reviews.csv, left for calibration to sharpen.
name: review
instructions: Each sample is a short product review written by a customer.
dimensions:
  - name: satisfaction
    definition: How satisfied is the customer?
    levels:
      1: Very low.
      2: Low.
      3: Medium.
      4: High.
      5: Very high.
  - name: politeness
    definition: How polite is the customer?
    levels:
      1: Not polite.
      2: Not very polite.
      3: Average.
      4: Fairly polite.
      5: Very polite.
