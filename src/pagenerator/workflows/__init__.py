"""What joins training and evaluation: train then calibrate, compare, and the demo."""
