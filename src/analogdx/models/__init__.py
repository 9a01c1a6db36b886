"""Classifiers, regressors and feature transformers, as scikit-learn estimators."""

from analogdx.models.dbn import DBNClassifier
from analogdx.models.elm import ELMClassifier, ELMRegressor
from analogdx.models.gmkl import GMKLSVMClassifier, PSOGMKLSVMClassifier
from analogdx.models.hierarchical import HDELMClassifier, HSELMClassifier, MLELMClassifier
from analogdx.models.pca import PCAQDAClassifier, PrincipalComponents
from analogdx.models.pso_elm import PSOELMClassifier
from analogdx.models.scaling import WaveformScaler
from analogdx.models.svm import SCASVMClassifier, SVMClassifier
from analogdx.models.wavelets import WaveletPacket

__all__ = [
    "DBNClassifier",
    "ELMClassifier",
    "ELMRegressor",
    "GMKLSVMClassifier",
    "HDELMClassifier",
    "HSELMClassifier",
    "MLELMClassifier",
    "PCAQDAClassifier",
    "PSOELMClassifier",
    "PSOGMKLSVMClassifier",
    "PrincipalComponents",
    "SCASVMClassifier",
    "SVMClassifier",
    "WaveformScaler",
    "WaveletPacket",
]
