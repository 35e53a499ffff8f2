"""Getting replies from models, within limits and the budget."""
