// Who has called a function of Node's that we have wrapped.
"use strict";

// The frames above that wrapper, without those of graceful-fs, which only passes calls on.
exports.callers = (wrapper) => {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  try {
    Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 8 });
    Error.captureStackTrace(holder, wrapper);
    return holder.stack.filter((frame) => !/^$|graceful-fs/.test(frame.getFileName() || ""));
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
};
