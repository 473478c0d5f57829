"""What a model is made of: its folder, and the pretrained networks that it names."""
