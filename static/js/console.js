import "./jump.js";
import "./keyboard.js";
import "./overlays.js";
import "./panel.js";
import "./requests.js";
import "./widgets.js";
import "./waiting-count.js";
