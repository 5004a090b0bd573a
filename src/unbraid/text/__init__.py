"""What is done to text in many places, each written once."""
