"""Steps that go after the look of success. Its cues for wording are English."""
