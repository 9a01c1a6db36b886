"""System identification: predicting a plant's next output from its earlier inputs and outputs.

Each model is an autoregression with exogenous inputs, y(t) = f(u(t − a), …, y(t − b), …), for the lags that are listed.
"""
