"""What a user does to a study: import, place, grade, train, score."""
