"""A prediction as netCDF, or for ResInsight or ParaView."""
