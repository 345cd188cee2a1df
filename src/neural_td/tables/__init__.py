"""From the results of TD jobs to the tables that figures and the report read."""
