"""The ways in which libraries write messages, each translated once into plain chat."""
