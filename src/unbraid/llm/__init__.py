"""Language models, on a server or in this process. `choose.open_llm` gives one ready for use."""
