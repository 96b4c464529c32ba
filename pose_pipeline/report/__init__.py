"""Pictures of a study: the report, the overlay videos, and the page for drawing zones."""
