pub struct Judgement; pub struct Log; pub struct LogError;
