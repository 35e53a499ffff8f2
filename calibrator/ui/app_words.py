"""Errors and warnings are written for someone who edits the settings file. Here they get the app's own labels.

A setting that the app has no control for keeps its name, and is said to be in that file. A test checks that each phrase
is still part of some message, and that each label is still in the app.
"""

_GROUP = "clear “Group column” in Settings"
_IN_THE_FILE = "in the project's calibrator.yaml"
_LIMITS = "under “Limits and price” in Settings"

REWORDED = {
    # Judges
    "in dollars a million tokens, as `price: {input: 0.5, output: 2}`;": f"{_LIMITS},",
    "needs a `price`": f"needs a price, {_LIMITS},",
    "requests_per_minute or tokens_per_minute": f"“Requests a minute” or “Tokens a minute”, {_LIMITS}",
    "give its api_base": "give its “Server address”",
    "that api_base is whole": "that its “Server address” is whole",
    "in .env, and name its variable in the judge's api_key_env": "under “API key” in Settings",
    "Put the key in .env and name it in api_key_env": "Paste the key under “API key”",
    "Set it in the environment, or add a line": "Paste it under “API key” in Settings, or add a line",
    "give it `replicates: 2`": "raise “Replies averaged for each rating” in Settings",
    "Take it out of `judges`, or name another model as `reference`": "Remove that judge, or choose another reference",
    ", such as `- {name: gpt, model: openai/gpt-5.4-mini}`, there or in the app's Settings": " in Settings",
    "Name one as `proposer` in ": "Choose one under “Proposer, which writes the edits”, or in ",
    ", or in the app's Settings.": ".",
    "give it `vision: true`": f"give it `vision: true` {_IN_THE_FILE}",
    "a new `revision`": f"a new `revision` {_IN_THE_FILE}",
    "to score afresh with the new model, give": f"to score afresh with the new model, {_IN_THE_FILE} give",
    "Raise its max_tokens": "In the project's calibrator.yaml, raise its max_tokens",
    # Goals
    "by setting `target: humans`": "under “Judges should agree with” in Settings",
    "`target: humans` needs": "The choice under “Judges should agree with” needs",
    "in the app or in a `human_ratings` file": "or import ratings, on the People page",
    "`reference` stands in for people, and `human_ratings` names their ratings": (
        "A reference stands in for people, and this project has a file of their ratings"
    ),
    # Samples
    "remove `group` from calibrator.yaml": _GROUP,
    "remove `group`": _GROUP,
    "change `samples.group` in calibrator.yaml": "change “Group column” in Settings",
    "name the column of ids in calibrator.yaml, as `id` under `samples`": "choose “Id column” in Settings",
    "add the column to `text` under `samples`": "add it to “Columns that judges read” in Settings",
    "`text` is empty. Name a column that judges read, or one of `images`": "choose “Columns that judges read”",
    "set `judged` to whole or a column": "choose the whole conversation or a column under “They rate”",
    "remove `images` from the settings": "clear “Columns that name images”",
    "Raise `samples.limit`.": f"Raise `samples.limit` {_IN_THE_FILE}.",
    # The rubric
    "Change it, or set total.scale": "Use a number on that scale",
    "Say when it applies under `not_applicable` in the rubric": "Fill in “Not applicable when” in the rubric",
    "a rubric that has `not_applicable` there": "a rubric that has “Not applicable when” filled in there",
    "to a line of its own: `not_applicable: when it is so`": "to “Not applicable when”",
    "list them under `categories`": "choose “Categories” under “Kind of scale”",
    "Give the example, or name its `images`": "Fill in “Example”, or remove the anchor",
    "in the option `categories`": "under “Dimensions whose answers are categories”",
    "Name a new file for the draft (--out, or out= in Python), or start": "Edit it on the Rubric page, or start",
}


def in_app_words(message: str) -> str:
    for phrase, reworded in REWORDED.items():
        message = message.replace(phrase, reworded)
    return message
