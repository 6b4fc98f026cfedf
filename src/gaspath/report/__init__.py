"""The shell and the charts of the HTML reports."""
