"""One file per component. Each is a plain function of the flow that enters it, and knows no layout."""
