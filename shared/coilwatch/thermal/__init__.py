"""Each winding's temperature against what load and ambient explain, and the insulation's ageing."""
