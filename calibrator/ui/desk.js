// The keys of a desk, whose buttons carry them in their class. Streamlit's own shortcuts know neither the number pad
// nor scores of two digits, and repeat while a key is held, which would rate samples unseen.
window.calibratorKeys ??= (() => {
    const WAIT_FOR_A_DIGIT = 1000;
    let pending = "", timer;

    const buttons = () => [...document.querySelectorAll('[class*="press_"]')].flatMap(holder => {
        const keys = holder.className.match(/-press_([^_ ]+)_/), button = holder.querySelector("button");
        return keys && button ? [{keys: keys[1], button}] : [];
    });

    return event => {
        const field = event.target.closest?.("input, textarea, [contenteditable]");
        // A list that takes no typing keeps the focus after a choice.
        const isIdle = field?.inputMode === "none" && field.ariaExpanded !== "true";
        const isTyping = field && !isIdle && !["checkbox", "radio"].includes(field.type);
        if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift") return;
        if (event.repeat) return event.target.closest?.('[class*="press_"]') && event.preventDefault();

        const key = event.key.toLowerCase(), isNumber = /^[-\d]$/.test(key);
        const typed = isNumber ? pending + key : key;
        clearTimeout(timer);
        pending = "";
        const box = document.querySelectorAll('[class*="st-key-typed-score"] input');
        if (isNumber && box.length === 1) return box[0].focus();

        const begun = buttons().filter(own => own.keys.startsWith(typed));
        const exact = begun.filter(own => own.keys === typed);
        // With two desks on the page, a key does not say which is meant.
        if (!begun.length || exact.length > 1) return;
        event.preventDefault();
        event.stopPropagation();
        if (begun.length === exact.length) return exact[0].button.click();

        // 1 may be the start of 10. Its button takes the focus, so that Enter gives it at once.
        pending = typed;
        exact[0]?.button.focus({focusVisible: true});
        timer = setTimeout(() => {
            pending = "";
            if (exact[0]?.button.isConnected) exact[0].button.click();
        }, WAIT_FOR_A_DIGIT);
    };
})();
document.addEventListener("keydown", window.calibratorKeys, true);
