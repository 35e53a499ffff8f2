"""Puts HTML on a page. Streamlit reads most strings as Markdown, which would fetch an image named in a sample,
so all text from users and models goes through here, where everything that is not Markup is escaped."""

import streamlit as st

from calibrator.html.markup import Tone, banner, div, text


def show(*children: object) -> None:
    st.html(str(div(*children, css="stack")))


def note(content: object) -> None:
    show(text(content, "soft"))


def callout(tone: Tone, title: str, body: object = "") -> None:
    show(banner(tone, title, body))
