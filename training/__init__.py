"""Photo sets, recipes, evaluation and reports. Writes the model folders that inference loads."""
