"""A part model whose appearance is a small head on frozen ImageNet features."""
