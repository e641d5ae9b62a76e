"""Pictures of graphs, and checks that find mistakes in them."""
