"""`CoTrainingClassifier`, and the parts of co-training that the labeler has no use for."""

from askless.estimators.cotraining.classifier import CoTrainingClassifier

__all__ = ["CoTrainingClassifier"]
