"""Streamlit's options. They are set in code because a configuration file does not follow a pip install."""

from streamlit import config

from grainlib import colours

OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "logger.enableRich": False,
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "server.maxUploadSize": 1536,  # MB. An image may be 1 GB, and a Cellpose-SAM checkpoint is 1.2.
    # A full garbage collection after each rerun takes ten times as long as the rerun.
    "runner.postScriptGC": False,
    # One run at a time in a session, so that a change is never raced by the run that replaces it.
    "runner.fastReruns": False,
    "runner.magicEnabled": False,
    "theme.base": "light",
    "theme.primaryColor": colours.ACCENT,
    "theme.textColor": colours.INK,
    "theme.backgroundColor": "#ffffff",
    "theme.secondaryBackgroundColor": "#f2f4f7",
    "theme.borderColor": "#d5dae0",
    "theme.baseRadius": "4px",
    "theme.baseFontSize": 15,
    "theme.headingFontSizes": ["1.6rem", "1.25rem", "1.1rem", "1rem", "1rem", "1rem"],
    "theme.headingFontWeights": [600] * 6,
    "theme.metricValueFontSize": "1.7rem",
    "theme.paddingTop": "1rem",
    "theme.paddingBottom": "3rem",
    "theme.chartCategoricalColors": list(colours.SERIES),
}


def apply_settings() -> None:
    """Set the options, now and whenever Streamlit reads its configuration files again."""

    def apply() -> None:
        for name, value in OPTIONS.items():
            config.set_option(name, value)

    config.on_config_parsed(apply, force_connect=True)
    apply()
