// Keeps a stop display up to date, and owns up when it cannot. It is ES5, for old kiosks.
(function () {
  // The server sends the screen every 5 s, so this is two missed and a margin.
  var SILENCE_MS = 12000;
  var RETRY_MS = 3000;

  var display = document.getElementById("display");
  var heard = Date.now();
  var tried = heard;
  var isBroken = false;
  var source;

  function show(html) {
    display.innerHTML = html;
    display.className = "";
    heard = Date.now();
    isBroken = false;
    fit();
  }

  // Half a row is worse than none.
  function fit() {
    var box = display.querySelector(".rows");
    var rows = display.querySelectorAll("[data-leaves]");
    Array.prototype.forEach.call(rows, function (row) {
      row.style.display = "";
    });
    for (var last = rows.length - 1; last > 0 && box.scrollHeight > box.clientHeight + 1; last--) {
      rows[last].style.display = "none";
    }
  }

  function listen() {
    if (source) source.close();
    source = new EventSource(location.pathname.replace(/\/?$/, "/stream") + location.search);
    source.addEventListener("board", function (event) {
      show(JSON.parse(event.data));
    });
    source.onerror = function () {
      isBroken = true;
    };
  }

  // Reloading would leave the browser's own error page, which never tries again.
  function poll() {
    var request = new XMLHttpRequest();
    request.open("GET", location.href);
    request.onload = function () {
      var screen = /<main id="display">([\s\S]*)<\/main>/.exec(request.responseText);
      if (screen && request.status === 200) show(screen[1]);
    };
    request.send();
  }

  // The kiosk's clock may be wrong, so only the time that has passed is taken from it.
  function dropDeparted(silentMs) {
    var now = Number(display.firstChild.getAttribute("data-now")) + silentMs / 1000;
    Array.prototype.forEach.call(display.querySelectorAll("[data-leaves]"), function (row) {
      if (Number(row.getAttribute("data-leaves")) < now) row.parentNode.removeChild(row);
    });
  }

  function watch() {
    var silentMs = Date.now() - heard;
    var isLost = silentMs > (isBroken ? RETRY_MS : SILENCE_MS);
    if (isLost) {
      display.className = "lost";
      dropDeparted(silentMs);
      fit();
    }
    // A connection that is merely slow gets longer than one that has failed.
    var patienceMs = isBroken || !source ? RETRY_MS : SILENCE_MS;
    if ((isLost || !source) && Date.now() - tried > patienceMs) {
      tried = Date.now();
      (source ? listen : poll)();
    }
  }

  fit();
  if (window.EventSource) listen();
  setInterval(watch, 500);
})();
