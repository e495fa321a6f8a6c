"""The conductor: trial, then scores, then candidates, then evidence, then a result."""
