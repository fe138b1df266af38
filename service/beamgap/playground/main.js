// Starts the page. The reader's actions change the state, and these views then draw it, in this order.

import { arrive } from "./actions.js";
import { showAddress } from "./address.js";
import { showEditor } from "./editor.js";
import "./files.js";
import { showForm } from "./form.js";
import { showPicker } from "./picker.js";
import { showPlayer } from "./player.js";
import { showProblem } from "./problem.js";
import { showProgress } from "./progress.js";
import { showResults } from "./results.js";
import { hideOldCopy } from "./share.js";
import { watch } from "./state.js";

watch(showAddress, showPicker, showForm, showEditor, showPlayer, hideOldCopy, showProblem, showResults, showProgress);
addEventListener("popstate", arrive);
arrive();
