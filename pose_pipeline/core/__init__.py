"""Small immutable types over arrays, shared by every other package."""
