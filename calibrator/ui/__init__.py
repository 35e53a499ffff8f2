"""The Streamlit app. Presentation only: every decision is made behind the workbench."""
