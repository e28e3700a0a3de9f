"""From a table and a recipe to a learned graph: the stages of a search, structural EM and the bootstrap."""
