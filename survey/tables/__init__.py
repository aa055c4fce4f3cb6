"""Reading and writing tables and GIS layers, in the formats that users have."""
