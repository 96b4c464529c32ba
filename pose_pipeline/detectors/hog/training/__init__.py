"""Training a flexible mixture of parts on HOG (Yang and Ramanan). `trainer.train` does it all."""
