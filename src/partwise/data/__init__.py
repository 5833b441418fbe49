"""From files or an xarray data set to an ensemble that is read a tile at a time."""
