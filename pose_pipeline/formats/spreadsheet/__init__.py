"""Tables as people type or save them: `layout` finds the header, and `sheet` gives the rows under it.

Commas, semicolons or tabs may separate the cells, and numbers may have decimal commas. A byte-order mark, title lines,
blank rows and spaces around cells are passed over. `cells` and `layout` do not import Arrow.
"""
