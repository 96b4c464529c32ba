"""CSV tables as people type or save them.

`header` finds the header and `sheet` reads the rows under it. `blocks` streams a long file, and alone imports Arrow.
"""
