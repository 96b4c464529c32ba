"""A sliding-window box detector, and cascaded pose regression from every box (Dollár et al. 2010; Cao et al. 2012)."""
