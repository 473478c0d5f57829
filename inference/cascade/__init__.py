"""The stages that take a photo to a verdict. pipeline.py has them in order."""
