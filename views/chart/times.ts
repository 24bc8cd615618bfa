// Dates, times and instants as the server writes them, and their places on an axis.

export interface Time {
  /** What the clock read, in milliseconds, as if it were in UTC. */
  clock: number;
  /** The zone's offset, in milliseconds east of UTC. */
  offset: number;
  /** The offset as text, such as `UTC+01:00`. Only an instant has one. */
  zone: string | null;
  /** The fraction of a second, with the microseconds that `clock` lacks. */
  fraction: number;
}

export interface Clock {
  zone: string | null;
  placeOf(text: string | null | undefined): number | null;
}

const DAY = 86_400_000;
const ISO = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-][\d:]+)?)?$/;

export function timeOf(text: string | null | undefined): Time | null {
  const [, date, time = "00:00:00", fraction = "", offset = ""] = ISO.exec(text ?? "") ?? [];
  const clock = Date.parse(`${date}T${time}${fraction}Z`);
  if (date === undefined || Number.isNaN(clock)) return null;
  const [hours = 0, minutes = 0, seconds = 0] = offset.slice(1).split(":").map(Number);
  return {
    clock,
    offset: (offset.startsWith("-") ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds),
    zone: offset ? `UTC${offset.replace("Z", "")}` : null,
    fraction: Number(fraction),
  };
}

/**
 * Days and months are placed as they are written, so that each starts on its tick in summer and in
 * winter. Finer times all take the first one's offset, or an hour that comes twice would overlap.
 */
export function clockFor(texts: (string | null | undefined)[]): Clock {
  const times = texts.flatMap((text) => timeOf(text) ?? []);
  const [first] = times;
  const startsDay = ({ clock }: Time): boolean => clock % DAY === 0;
  const isAsWritten =
    times.some(({ offset }) => offset !== first?.offset) && times.every(startsDay);
  return {
    zone: isAsWritten ? null : (first?.zone ?? null),
    placeOf(text) {
      const time = timeOf(text);
      return time && time.clock + (isAsWritten ? 0 : (first?.offset ?? 0) - time.offset);
    },
  };
}
