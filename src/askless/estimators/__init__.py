"""scikit-learn estimators, built from the same parts as the learner behind the labels."""
