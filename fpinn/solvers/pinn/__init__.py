"""The network method: twin networks on windows of time, trained on the residuals of the equations."""
