"""The data sets, by name. Each module's docstring says where its truth comes from."""

from testbed.cleaning.sets import beam, flies, gait, identities, jhmdb, mouse_3d, open_field, rats, views, wheel

SETS = {
    each.name: each
    for module in (jhmdb, wheel, open_field, views, identities, gait, beam, mouse_3d, flies, rats)
    for each in module.SETS
}
