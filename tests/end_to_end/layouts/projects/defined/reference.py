def biased(x, bias, factor=1.0):
    return x + factor * bias
